"""The probe panel."""
