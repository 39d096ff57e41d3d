"""The trainer module's Qt widgets. They call the scene package and hold no logic of their own."""
