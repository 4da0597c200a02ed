"""Layout detection: the header, the shape of a table and the role of each column."""
