"""The pipeline as Dagster assets, with checks, sensors and a schedule. Nothing else imports Dagster."""
