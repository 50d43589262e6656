"""One reader for each kind of recording. Each gives what the file holds, in its own units and axes."""
