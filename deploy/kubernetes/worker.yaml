apiVersion: apps/v1
kind: Deployment
metadata:
  name: goldless-worker
spec:
  # No replicas: autoscaler.yaml sets them.
  selector:
    matchLabels: {app.kubernetes.io/name: goldless, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: goldless, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      automountServiceAccountToken: false
      # Service links would set variables named GOLDLESS_PORT and the like, which are settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 320
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: worker
          image: goldless
          args: [worker]
          ports:
            - {name: http, containerPort: 8000}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          envFrom:
            - secretRef: {name: goldless}
          env:
            # Explicit, so that a Secret without this key fails the pod instead of storing jobs in ephemeral SQLite.
            - name: GOLDLESS_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: goldless, key: GOLDLESS_DATABASE_URL}
            # The default is the node's core count, not the pod's CPU request.
            - {name: GOLDLESS_WORKERS, value: "2"}
            - {name: GOLDLESS_DATABASE_POOL_SIZE, value: "4"}
            - {name: GOLDLESS_DRAIN_SECONDS, value: "300"}
            - {name: GOLDLESS_METRICS_HOST, value: 0.0.0.0}
            - {name: GOLDLESS_METRICS_PORT, value: "8000"}
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 4Gi}
          # Not HTTP: /metrics reads the database, and a slow database is no reason to restart a worker.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: {port: http}
