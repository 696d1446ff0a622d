"""Times Pacer beside its baselines, and writes the figures and plots of docs/performance.md."""
