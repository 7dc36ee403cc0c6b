# One VM, with a console password and an SSH key. Put in your own of each.
#
#   kubectl apply -f examples/vm.yaml
#   kubectl wait --for=condition=Ready labnode/sandbox --timeout=10m
#   kubectl get labnodes        # then, on the host: ssh lab@ADDRESS
apiVersion: v1
kind: Secret
metadata: {name: sandbox-password}
stringData: {password: REPLACE-ME}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: sandbox}
spec: # with no interfaces, it takes an address from libvirt's default network
  image: ubuntu-24.04
  cpus: 2
  memory: 2Gi
  passwordSecretRef: {name: sandbox-password}
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
