"""The sample organisation of `retinue demo`. Everyone and everything in it is invented."""
