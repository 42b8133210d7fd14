"""Image files and messages: decoding, input checks and drawing."""
