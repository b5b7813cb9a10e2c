"""The parts of the model picker."""
