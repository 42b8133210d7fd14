"""What every compiled kernel is built from: the decorator and explicit vectors."""
