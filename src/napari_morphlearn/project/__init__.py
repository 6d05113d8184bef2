"""A study: its images, paintings, marks, classes and runs. Knows no Qt."""
