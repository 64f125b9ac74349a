"""One stored node: finding it, and keeping its uploaded topology. Pages and REST share both."""
