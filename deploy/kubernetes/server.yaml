apiVersion: apps/v1
kind: Deployment
metadata:
  name: rest2mcp
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: rest2mcp
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rest2mcp
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      # The pause before SIGTERM, and then one call deadline (60 s) to drain.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rest2mcp
      containers:
        - name: rest2mcp
          image: rest2mcp
          args: [serve, /etc/rest2mcp/server.toml, --http, "0.0.0.0:8080", --metrics, "0.0.0.0:9090"]
          envFrom:
            - secretRef:
                name: rest2mcp
          ports:
            - name: http
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 5
          # Not /health: at the limit of connections that answers 503, and a busy replica must not be killed.
          livenessProbe:
            tcpSocket:
              port: http
          # SIGTERM closes the listener, so the Service must have dropped the pod by then. Needs Kubernetes 1.30.
          lifecycle:
            preStop:
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: manifest
              mountPath: /etc/rest2mcp
              readOnly: true
      volumes:
        - name: manifest
          configMap:
            name: rest2mcp
---
apiVersion: v1
kind: Service
metadata:
  name: rest2mcp
spec:
  selector:
    app.kubernetes.io/name: rest2mcp
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rest2mcp
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: rest2mcp
