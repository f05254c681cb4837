"""The child process that fetches the embedded model's weights and serves them with llama.cpp."""
