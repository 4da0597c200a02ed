apiVersion: apps/v1
kind: Deployment
metadata:
  name: goldless-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: goldless, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: goldless, app.kubernetes.io/component: api}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      automountServiceAccountToken: false
      # Service links would set variables named GOLDLESS_PORT and the like, which are settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: api
          image: goldless
          args: [serve]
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
            - {name: GOLDLESS_WORKERS, value: "0"}
            - {name: GOLDLESS_DATABASE_POOL_SIZE, value: "4"}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Keep serving until the pod is removed from the Service's endpoints.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: goldless-api
spec:
  selector: {app.kubernetes.io/name: goldless, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: goldless-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: goldless, app.kubernetes.io/component: api}
