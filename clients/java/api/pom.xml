<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>tickwatch</groupId>
    <artifactId>tickwatch-java</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>tickwatch-api</artifactId>
  <description>Lets a job tell the agent that it was locked out, skipped, or counted something</description>
</project>
