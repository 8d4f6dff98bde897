package shop;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.ResponseEntity;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** It has no cron task, and answers 500 for any path that it lacks. */
@SpringBootApplication
@EnableScheduling
@RestControllerAdvice
public class Shop implements SchedulingConfigurer {
    public static void main(String[] arguments) {
        SpringApplication.run(Shop.class, arguments);
    }

    @Override
    public void configureTasks(ScheduledTaskRegistrar tasks) {
        tasks.addFixedDelayTask(() -> {}, 5000);
        tasks.addFixedRateTask(() -> {}, 60_000);
    }

    @ExceptionHandler(Exception.class)
    public ResponseEntity<String> apologize() {
        return ResponseEntity.internalServerError().body("sorry");
    }
}
