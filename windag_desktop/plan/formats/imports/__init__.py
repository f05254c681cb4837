"""Other tools' files, as plans and teams."""
