"""Vision-language models that write text about images."""
