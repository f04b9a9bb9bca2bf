"""`workbench demo`: a scripted model that fixes the example shop through real tools."""
