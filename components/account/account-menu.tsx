import { useMutation } from "@tanstack/react-query";
import { CircleUserRound, KeyRound, LogIn, LogOut } from "lucide-react";
import { type ReactNode, useState } from "react";
import { loginPathBack, logOut } from "../data/session";
import { Button } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { Menu, MenuItem, MenuLabel, MenuSeparator } from "../ui/menu";
import { ErrorNotice } from "../ui/states";
import { useAccount } from "./account";
import { PasswordDialog } from "./password-dialog";

export function AccountMenu(): ReactNode {
  const account = useAccount();
  const [isChangingPassword, setChangingPassword] = useState(false);
  const logout = useMutation({ mutationFn: logOut });
  if (!account?.hasUsers) return null;
  if (account.user === null) {
    return (
      <Button tone="quiet" onClick={() => location.assign(loginPathBack())}>
        <LogIn />
        Log in
      </Button>
    );
  }
  return (
    <>
      <Menu
        trigger={
          <Button tone="quiet" aria-label="Account" className="px-2 [&_svg]:size-4">
            <CircleUserRound />
            <span className="max-w-32 truncate max-lg:hidden">{account.user}</span>
          </Button>
        }
      >
        <MenuLabel>
          <span className="block max-w-56 truncate font-medium text-ink text-sm">{account.user}</span>
          Role: {account.role}
        </MenuLabel>
        <MenuSeparator />
        <MenuItem onSelect={() => setChangingPassword(true)}>
          <KeyRound />
          Change password
        </MenuItem>
        <MenuItem onSelect={() => logout.mutate()}>
          <LogOut />
          Log out
        </MenuItem>
      </Menu>
      {isChangingPassword && (
        <PasswordDialog user={account.user} onClose={() => setChangingPassword(false)} />
      )}
      {logout.error && (
        <Dialog title="You are still logged in" className="max-w-md" onClose={logout.reset}>
          <div className="p-5">
            <ErrorNotice error={logout.error} />
          </div>
        </Dialog>
      )}
    </>
  );
}
