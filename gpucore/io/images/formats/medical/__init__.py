"""DICOM, NRRD and MetaImage: the formats that place their voxels in the patient's space."""
