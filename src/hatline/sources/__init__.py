"""Arrays, frames and files, each as a series of blocks of columns."""
