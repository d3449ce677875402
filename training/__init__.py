"""From a folder of music to a trained model."""
