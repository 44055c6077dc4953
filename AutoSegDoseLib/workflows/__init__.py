"""One function a command: read, compute, write, draw."""
