"""What each job computes: function(context, **inputs) returns the arrays of its archive."""
