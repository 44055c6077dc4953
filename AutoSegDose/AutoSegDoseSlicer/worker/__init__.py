"""What runs in the worker process. Nothing here imports slicer or qt."""
