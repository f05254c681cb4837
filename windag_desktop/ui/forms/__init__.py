"""Forms made from descriptions of their fields, for the inspector and the dialogs."""
