"""The interfaces. A door has a method for each feature that it offers, which takes the user first."""
