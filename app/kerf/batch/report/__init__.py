"""What a run tells its user: the report, the contact sheet, and the files that describe a data set."""
