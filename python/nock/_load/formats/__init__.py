"""These modules open data files, and split them into fragments for PyArrow to decode."""
