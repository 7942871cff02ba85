"""The figures of docs/performance.md. Run it while the machine does nothing else."""
