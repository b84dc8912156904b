#!/usr/bin/env bash
exec java -XX:TieredStopAtLevel=1 ${KAFKA_HEAP_OPTS:-} -cp '/opt/kafka/libs/*' org.apache.kafka.tools.TopicCommand "$@"
