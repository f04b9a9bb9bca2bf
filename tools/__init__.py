"""What the model can call, one module or package for each tool."""
