"""What `Store` is built from. `parts.pyi` lists the names, and each is imported at first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
