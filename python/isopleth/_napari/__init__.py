"""The napari plugin. napari finds it through napari.yaml, and nothing else imports it."""
