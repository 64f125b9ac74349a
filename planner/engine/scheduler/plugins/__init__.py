"""The scheduler's plugins, one file each, under upstream's names."""
