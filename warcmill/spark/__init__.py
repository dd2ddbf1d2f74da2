"""Running on Spark: the session and its JVM, the executors, shipping our code, and Amazon EMR."""
