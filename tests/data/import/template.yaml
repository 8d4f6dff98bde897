apiVersion: template.openshift.io/v1
kind: Template
parameters:
  - {name: APP, value: ledger}
  - {name: WHEN, value: "0 3 * * *"}
  - {name: TRIES, value: "2"}
  - {name: DB_PASSWORD, value: hunter2}
  - {name: STAGE, required: true}
objects:
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: ${APP}-close
    spec:
      schedule: ${WHEN}
      timeZone: UTC
      jobTemplate:
        spec:
          backoffLimit: ${{TRIES}}
          template:
            spec:
              containers:
                - {name: close, args: ["${DB_PASSWORD}", "${STAGE}"]}
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: export-${STAGE}
    spec:
      schedule: "@daily"
