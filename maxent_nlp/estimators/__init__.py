"""The objects that scripts use. They check what is passed in, and call the layers below."""
