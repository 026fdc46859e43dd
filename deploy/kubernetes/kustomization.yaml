# Edit server.toml, name your image below, and then:
#
#   kubectl create secret generic rest2mcp --from-literal=SHOP_TOKEN=… \
#     --from-literal=SEALING_KEY="$(openssl rand -hex 32)" --from-literal=STORE_PASSWORD="$(openssl rand -hex 32)"
#   kubectl apply -k deploy/kubernetes
#
# Point your Ingress or Gateway at the Service `rest2mcp`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - server.yaml
  - store.yaml
images:
  - name: rest2mcp
    newName: registry.example.com/rest2mcp
    newTag: 0.1.0
# Its name carries a hash of the file, so an edit starts a rolling restart.
configMapGenerator:
  - name: rest2mcp
    files:
      - server.toml
