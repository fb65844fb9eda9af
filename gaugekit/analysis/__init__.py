"""What a model says about its landscape. No answer depends on the gauge that it arrives in."""
