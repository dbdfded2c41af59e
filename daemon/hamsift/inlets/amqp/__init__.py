"""Messages and feedback from RabbitMQ."""
