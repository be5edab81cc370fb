"""What is timed. A path takes the rig and yields rows of the table."""
