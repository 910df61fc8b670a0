"""A reader for each kind of model that users bring. All of them end in `build`."""
