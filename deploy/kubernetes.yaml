# tickwatch beside an application, in Kubernetes 1.29 or later. docs/install.md shows how to make the Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tickwatch
data:
  tickwatch.yaml: |
    listen: 0.0.0.0:9630
    tokens:
      - {token: "${TICKWATCH_INGEST_TOKEN}", scope: ingest}
      - {token: "${TICKWATCH_READ_TOKEN}", scope: read}
      - {token: "${TICKWATCH_ADMIN_TOKEN}", scope: admin}
    defaults: {timezone: UTC}
    jobs:
      - {name: settlement, cron: "0 2 * * *"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tickwatch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  # One process owns an SQLite file, so the old pod must end before the new one starts.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      securityContext: {fsGroup: 10001}
      initContainers:
        # With `restartPolicy`, it starts before the application and stops after it.
        - name: tickwatch
          restartPolicy: Always
          image: tickwatch:0.1.0 # Yours, built from deploy/Dockerfile.
          envFrom:
            - secretRef: {name: tickwatch}
          ports:
            - {name: tickwatch, containerPort: 9630}
          # No readiness probe, as a fault in the watcher must not take the application out of service.
          startupProbe:
            httpGet: {path: /healthz, port: 9630}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: 9630}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            # Enough at the limit on jobs: see "Memory" in docs/operations.md.
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tickwatch-config, mountPath: /etc/tickwatch, readOnly: true}
            - {name: tickwatch-data, mountPath: /var/lib/tickwatch}
      containers:
        - name: app
          image: your-application:1.0
          env:
            - {name: TICKWATCH_URL, value: "http://127.0.0.1:9630"}
            - name: TICKWATCH_TOKEN
              valueFrom:
                secretKeyRef: {name: tickwatch, key: TICKWATCH_INGEST_TOKEN}
      volumes:
        - name: tickwatch-config
          configMap: {name: tickwatch}
        - name: tickwatch-data
          persistentVolumeClaim: {claimName: tickwatch}
---
# For Prometheus, and for CronJobs in other pods.
apiVersion: v1
kind: Service
metadata:
  name: tickwatch
spec:
  selector: {app: app}
  # Alerts and metrics matter most when the application is not ready.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 9630, targetPort: 9630}
