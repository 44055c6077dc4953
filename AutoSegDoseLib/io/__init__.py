"""Files in and out: DICOM, NIfTI and NRRD."""
