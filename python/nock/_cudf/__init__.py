"""This package takes data from cuDF. Its modules import cuDF, so they are imported on first use."""
