# Stands in for the files of a Slicer build tree that an extension includes.
