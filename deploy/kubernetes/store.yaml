apiVersion: apps/v1
kind: Deployment
metadata:
  name: rest2mcp-store
spec:
  replicas: 1
  # Two at once would each hold half of the state.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: rest2mcp-store
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rest2mcp-store
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:7.4-alpine
          # Nothing is saved: a snapshot would bring back approvals that have since been used.
          # When it is full, what was used least recently goes. Running tasks and rate counts are in constant use.
          args:
            - redis-server
            - --requirepass
            - $(STORE_PASSWORD)
            - --save
            - ""
            - --maxmemory
            - 384mb
            - --maxmemory-policy
            - noeviction
          env:
            - name: STORE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: rest2mcp
                  key: STORE_PASSWORD
          ports:
            - name: redis
              containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: redis
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: rest2mcp-store
spec:
  selector:
    app.kubernetes.io/name: rest2mcp-store
  ports:
    - name: redis
      port: 6379
      targetPort: redis
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rest2mcp-store
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rest2mcp-store
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: rest2mcp
