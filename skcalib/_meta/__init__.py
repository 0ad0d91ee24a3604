"""What meta-estimators share: folds, routing of metadata and cross-fitting."""
