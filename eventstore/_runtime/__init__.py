"""What operations run on: effects, fork hooks and telemetry."""
