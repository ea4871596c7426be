"""The field's own figures. For one clip, each function gives a figure's numerator and denominator."""
